- request: Note that the pump is broken.
  tool-called: writeFile
