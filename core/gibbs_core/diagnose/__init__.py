"""Has it converged? Figures, a verdict, and experiments that show why."""
