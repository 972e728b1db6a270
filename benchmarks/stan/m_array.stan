// The random effects are non-centred, and the m-array is reduced to yearly totals.
data {
  int nyear;
  matrix[nyear - 1, nyear] m;
}
transformed data {
  int T = nyear - 1;
  array[T] int caught, alive;
  for (t in 1:T) {
    caught[t] = to_int(sum(m[1:t, t]));
    alive[t] = to_int(sum(m[1:t, t:T]));
  }
}
parameters {
  real<lower=0, upper=1> mean_phi, mean_p;
  real<lower=0, upper=5> sd_phi, sd_p;
  vector[T] z_phi, z_p;
}
model {
  vector[T] phi = inv_logit(logit(mean_phi) + sd_phi * z_phi);
  vector[T] p = inv_logit(logit(mean_p) + sd_p * z_p);
  vector[nyear] never;
  never[nyear] = 1;
  for (back in 1:T) {
    int t = nyear - back;
    never[t] = 1 - phi[t] * (1 - (1 - p[t]) * never[t + 1]);
  }
  z_phi ~ std_normal();
  z_p ~ std_normal();
  caught ~ binomial(alive, p);
  target += dot_product(to_vector(alive), log(phi)) + dot_product(m[:, nyear], log(never[1:T]));
}
