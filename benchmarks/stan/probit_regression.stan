// Vectorised, with the outcome's sign folded into the design.
data {
  int N;
  vector[N] age, income, owner, voted;
}
transformed data {
  matrix[N, 4] X = diag_pre_multiply(2 * voted - 1, append_col(append_col(ones_vector(N), age), append_col(income, owner)));
}
parameters {
  vector[4] beta;
}
model {
  beta ~ normal(0, 10);
  target += sum(log(Phi(X * beta)));
}
generated quantities {
  real b0 = beta[1];
  vector[3] b = beta[2:4];
}
