load_from:
  - python_module: { module_name: sweepweave_assets.definitions, location_name: sweepweave }
  - python_module: { module_name: psychohistory_assets.definitions, location_name: psychohistory }
  - python_module: { module_name: lore_assets.definitions, location_name: lore }
