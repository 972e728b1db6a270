suppressPackageStartupMessages(library(rjags))
if (glm) load.module("glm", quiet = TRUE)
start <- c(inits, .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
model <- jags.model("model.bug", data, start, n.adapt = 0, quiet = TRUE)
# Without a sampler of the module's, this run would be the plain one again.
if (glm && !any(startsWith(names(list.samplers(model)), "glm::"))) quit()

warm_up <- function() {
  adapt(model, burn_in, end.adaptation = TRUE, progress.bar = "none")
  if (burn_in > model$iter()) update(model, burn_in - model$iter(), progress.bar = "none")
}
draw <- function(n) coda.samples(model, monitor, n, progress.bar = "none")[[1]]
