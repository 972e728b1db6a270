suppressPackageStartupMessages(library(nimble))
nimbleOptions(verbose = FALSE, MCMCprogressBar = FALSE)
set.seed(1)
code <- parse(text = sub("^model", "", readLines("model.bug")), keep.source = FALSE)[[1]]

# It gives up on a model that takes R over two minutes to build, before any C++ is compiled.
longest <- 120
mcmc <- tryCatch(
  {
    setTimeLimit(cpu = longest)
    model <- nimbleModel(code, constants = data, inits = inits, calculate = FALSE, check = FALSE)
    buildMCMC(configureMCMC(model, monitors = monitor, print = FALSE))
  },
  error = function(error) if (sum(proc.time()[-3]) >= longest) quit() else stop(error),
  finally = setTimeLimit()
)
compiled <- compileNimble(model, mcmc)$mcmc

warm_up <- function() compiled$run(burn_in)
draw <- function(n) {
  compiled$run(n, reset = FALSE, resetMV = TRUE)
  as.matrix(compiled$mvSamples)
}
