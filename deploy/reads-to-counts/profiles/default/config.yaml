# Snakemake reads this by itself. With memory for two STARs, pass --resources stars=2.
resources:
  stars: 1
