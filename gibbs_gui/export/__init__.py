"""Taking draws, summaries, plots and animations out of the window."""
