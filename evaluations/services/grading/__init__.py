"""From a patch to its verdict, and from verdicts to what counts."""
