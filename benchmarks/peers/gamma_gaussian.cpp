// The gamma-gaussian sweep with R's generators, storing every draw.
#include <Rcpp.h>

// [[Rcpp::export]]
Rcpp::NumericMatrix sweeps(int count) {
  Rcpp::NumericMatrix draws(count, 2);
  double x = 5, y = -10;
  for (int i = 0; i < count; i++) {
    draws(i, 0) = x = R::rgamma(3, 1 / (y * y + 4));
    draws(i, 1) = y = R::rnorm(1 / (x + 1), std::sqrt(0.5 / (x + 1)));
  }
  return draws;
}
