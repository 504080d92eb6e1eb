description: Runs the task's own solution. A sound task gives it full marks.
run: bash "$MATRIX_SOLUTION_DIR/solve.sh"
api: none
reads_solution: true
needs: [bash]
default: false
