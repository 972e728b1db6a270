// Centred at both levels, since the means are well determined.
data {
  int N, n_run, n_lab;
  array[N] int run;
  array[n_run] int lab;
  vector[N] y;
}
transformed data {
  real centre = mean(y);
}
parameters {
  real<offset=centre> mu;
  vector<offset=centre>[n_lab] lab_mean;
  vector<offset=centre>[n_run] run_mean;
  real<lower=0, upper=100> sigma, sd_run, sd_lab;
}
model {
  mu ~ normal(0, 1000);
  lab_mean ~ normal(mu, sd_lab);
  run_mean ~ normal(lab_mean[lab], sd_run);
  y ~ normal(run_mean[run], sigma);
}
