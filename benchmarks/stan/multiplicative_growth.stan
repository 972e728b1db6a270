// The log sizes are the parameters, in place of the growth rates.
data {
  int nyear;
  vector[nyear] count;
}
parameters {
  vector<offset=log(count), multiplier=0.1>[nyear] log_N;
  real<lower=0, upper=10> mean_growth, sd_growth;
  real<lower=0, upper=100> sd_count;
}
model {
  exp(log_N[2:nyear] - log_N[1:(nyear - 1)]) ~ normal(mean_growth, sd_growth);
  target += log_N[nyear];  // the Jacobian
  count ~ normal(exp(log_N), sd_count);
}
generated quantities {
  real N1 = exp(log_N[1]);  // far below its bound of 500
}
