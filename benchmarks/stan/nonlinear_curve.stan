data {
  int N;
  vector[N] age, len;
}
parameters {
  real<lower=0, upper=200> L_inf;
  real<lower=0, upper=2> k;
  real<lower=-5, upper=5> t0;
  real<lower=0, upper=50> sigma;
}
model {
  len ~ normal(fma(-L_inf * exp(k * t0), exp(-k * age), L_inf), sigma);
}
