// Non-centred: the innovations are the parameters.
data {
  int n;
  vector[n] y;
}
transformed data {
  vector[n] squares = square(y);
}
parameters {
  real mu;
  real<lower=0, upper=1> phi_star;
  real<lower=0, upper=5> sigma;
  vector[n] innovation;
}
transformed parameters {
  real phi = 2 * phi_star - 1;
}
model {
  vector[n] walk;
  walk[1] = innovation[1] / sqrt(1 - square(phi));
  for (t in 2:n) walk[t] = fma(phi, walk[t - 1], innovation[t]);
  mu ~ normal(0, 10);
  phi_star ~ beta(20, 1.5);
  innovation ~ std_normal();
  target += -0.5 * (n * mu + sigma * sum(walk) + exp(-mu) * dot_product(squares, exp(-sigma * walk)));
}
