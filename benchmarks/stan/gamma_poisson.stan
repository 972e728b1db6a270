// The wards' rates are integrated out.
data {
  int N;
  vector[N] exposure;
  array[N] int cases;
}
parameters {
  real<lower=0> shape, rate;
}
model {
  shape ~ exponential(0.1);
  rate ~ gamma(0.1, 0.1);
  cases ~ neg_binomial_2(shape / rate * exposure, shape);
}
