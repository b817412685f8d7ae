site_name: stoker
theme: readthedocs
validation:
  links:
    not_found: info  # some lead to the repository; tests/test_manual.py checks all
nav:
  - index.md
  - Guides: [tutorial.md, switching.md, first-pipeline.md]
  - Building: [planning.md, building.md, host.md, sources.md, toolchains.md, modules.md, naming.md, slurm.md]
  - Recipes: [recipes.md, new-recipes.md, porting.md, fixing.md, pull-requests.md]
  - Sites: [from-easybuild.md, prefix.md, upkeep.md, binary-cache.md, hooks.md, hook-interface.md]
  - Builders: [builders.md, python.md, languages.md, licensed-software.md, tensorflow.md]
  - Tests and CI: [explaining.md, tests.md, pipelines.md, blame.md, shards.md, github.md, reports.md]
  - Reference: [commands.md, configuration.md, formats.md, glossary.md]
  - Evidence: [benchmarks.md, proof.md, twins.md, real-stack.md]
  - architecture.md
