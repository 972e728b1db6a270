# Follows a script that has compiled a model, and has defined warm_up() and draw(n). Draws as many as each line of input
# asks for, and reports the processor time of each stage.
now <- function() sum(proc.time()[-3])
report <- function(seconds) {
  cat("\ntook", seconds, "\n")
  flush(stdout())
}

report(now())
began <- now()
invisible(warm_up())
report(now() - began)

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  began <- now()
  draws <- draw(as.integer(line))
  seconds <- now() - began
  writeLines(colnames(draws), "names")
  writeBin(as.double(draws), "draws")
  report(seconds)
}
