import fc from 'fast-check'

export const quantityText = fc.stringMatching(
  /^([0-9]{1,7}(\.[0-9]{0,5})?|\.[0-9]{1,4})([KMGTPE]i|[numkMGTPE]|e-?[0-9])?$/,
)
