"""The sample benchmark: a small library of our own, its issues, and answers by three made-up tools."""
