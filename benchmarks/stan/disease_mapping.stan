// The spatial effect is integrated out, in the eigenvectors of its precision.
data {
  int N;
  matrix[N, N] W, D;
  real rho;
  vector[N] expected, deprivation;
  array[N] int cases;
}
transformed data {
  matrix[N, N] rotation = eigenvectors_sym(D - rho * W)';
  vector[N] variances = inv(eigenvalues_sym(D - rho * W));
  matrix[N, 2] X = rotation * append_col(ones_vector(N), deprivation);
  vector[N] log_expected = log(expected);
}
parameters {
  real alpha, beta;
  real<lower=0, upper=5> sd_u, sd_v;
  vector[N] log_risk;
}
model {
  alpha ~ normal(0, sqrt(1000));
  beta ~ normal(0, sqrt(1000));
  rotation * log_risk ~ normal(X * [alpha, beta]', sqrt(square(sd_u) * variances + square(sd_v)));
  cases ~ poisson_log(log_expected + log_risk);
}
