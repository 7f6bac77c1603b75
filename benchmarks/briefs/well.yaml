# An outline, every beat of which must be told.
size: 1
encounters: 6
characters: 3
properties: 4
spools: 3
outline:
  - The village well runs dry.
  - A stranger offers water at a ruinous price.
  - Someone is caught stealing from the stranger's cart.
  - The village votes on whether to sell its land.
