/**
 * Sequential tests by betting (Waudby-Smith and Ramdas, "Estimating means of bounded random variables by betting").
 * Bets on a fair game multiply their stake by 1/α with a chance of at most α, however often the total is looked at.
 */

/** Never all in, so that one bad round cannot end the test. */
const MAX_STAKE = 0.9;

/** What is believed of a difference before its first rounds, and for how many rounds that counts. */
const PRIOR = { mean: 0.05, variance: 0.05, rounds: 10 };

/** The past rounds of a difference between two scores. */
export interface PastRounds {
  rounds: number;
  sum: number;
  sumOfSquares: number;
}

/**
 * What one round multiplies the wealth of a bet that the difference, from -1 to 1, is above `fairMean`. The stake comes
 * from past rounds alone, near the Kelly bet.
 */
export function payout(difference: number, fairMean: number, { rounds, sum, sumOfSquares }: PastRounds): number {
  if (fairMean <= -1) return Number.POSITIVE_INFINITY;
  const weight = rounds + PRIOR.rounds;
  const edge = (sum + PRIOR.mean * PRIOR.rounds) / weight - fairMean;
  const variance = (sumOfSquares - sum ** 2 / Math.max(1, rounds) + PRIOR.variance * PRIOR.rounds) / weight;
  const stake = Math.min(Math.max(0, edge / (variance + edge ** 2)), MAX_STAKE / (1 + fairMean));
  return 1 + stake * (difference - fairMean);
}
