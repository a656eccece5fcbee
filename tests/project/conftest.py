collect_ignore = ["release"]  # --doctest-modules would run the program as it collects.
