declare module "jstat" {
  const jStat: {
    normal: {
      cdf(x: number, mean: number, deviation: number): number;
      inv(probability: number, mean: number, deviation: number): number;
    };
    studentt: { cdf(x: number, degrees: number): number; inv(probability: number, degrees: number): number };
    centralF: { cdf(x: number, numeratorDegrees: number, denominatorDegrees: number): number };
    sum(values: readonly number[]): number;
    mean(values: readonly number[]): number;
    /** The sum of squared distances from the mean. */
    sumsqerr(values: readonly number[]): number;
  };
  export default jStat;
}
