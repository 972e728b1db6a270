// The sites' intercepts are centred on the regression on the sites' covariates.
data {
  int N, S;
  array[N] int site, count;
  vector[N] year, forest, grazed;
}
transformed data {
  matrix[N, 1] years = to_matrix(year);
  matrix[S, 2] X;
  for (i in 1:N) X[site[i]] = [forest[i], grazed[i]];
}
parameters {
  real alpha;
  vector[3] beta;
  real<lower=0, upper=10> sd_site;
  vector[S] intercept;
}
model {
  alpha ~ normal(0, sqrt(1000));
  beta ~ normal(0, sqrt(1000));
  intercept ~ normal_id_glm(X, alpha, beta[2:3], sd_site);
  count ~ poisson_log_glm(years, intercept[site], beta[1:1]);
}
