// The states are summed out, and the histories are reduced to a multistate m-array.
data {
  int nind, nyear;
  array[nind] int first, marked_at;
  array[nind, nyear] int y;
}
transformed data {
  // By the years since a bird was last seen, and where that was
  array[nyear - 1] matrix[2, 2] resighted = rep_array(rep_matrix(0, 2, 2), nyear - 1);
  array[nyear - 1] vector[2] lost = rep_array(zeros_vector(2), nyear - 1);
  for (i in 1:nind) {
    int last = first[i];
    int colony = marked_at[i];
    for (t in (first[i] + 1):nyear) {
      if (y[i, t] < 3) {
        resighted[t - last, colony, y[i, t]] += 1;
        last = t;
        colony = y[i, t];
      }
    }
    if (last < nyear) lost[nyear - last, colony] += 1;
  }
}
parameters {
  vector<lower=0, upper=1>[2] phi, move, p;
}
model {
  matrix[2, 2] year = diag_pre_multiply(phi, [[1 - move[1], move[1]], [move[2], 1 - move[2]]]);
  matrix[2, 2] missed = diag_post_multiply(year, 1 - p);
  matrix[2, 2] seen = diag_post_multiply(year, p);
  vector[2] never = ones_vector(2);
  for (gap in 1:(nyear - 1)) {
    never = never - seen * ones_vector(2);
    target += sum(resighted[gap] .* log(seen)) + dot_product(lost[gap], log(never));
    seen = missed * seen;
  }
}
