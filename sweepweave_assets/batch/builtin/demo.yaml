# Two worlds of five choices each, sized for a laptop's CPU.
size: 2
characters: 3
properties: 4
encounters: 10
spools: 3
# The default of 5.0 is likely to reject the default model's worlds for their errors, which would leave nothing to
# search or train on. This lets one fault through, but never unsuitable content. Do not copy it into a real batch.
threshold: 4.0
training:
  preset: laptop
