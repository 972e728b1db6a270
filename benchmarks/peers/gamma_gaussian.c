/* The gamma-gaussian sweep with GSL's fastest samplers, storing every draw. Prints seconds and the mean of x. */
#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
  long count = atol(argv[1]);
  gsl_rng *rng = gsl_rng_alloc(gsl_rng_mt19937);
  double *draws = malloc(2 * count * sizeof *draws), x = 5, y = -10, total = 0;
  clock_t began = clock();
  for (long i = 0; i < count; i++) {
    draws[i] = x = gsl_ran_gamma(rng, 3, 1 / (y * y + 4));
    draws[count + i] = y = 1 / (x + 1) + gsl_ran_gaussian_ziggurat(rng, sqrt(0.5 / (x + 1)));
  }
  double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;
  for (long i = 0; i < count; i++) total += draws[i];
  printf("%f %f\n", seconds, total / count);
  return draws[2 * count - 1] != y;
}
