name: mottle
display_name: Mottle
categories: [Segmentation, Annotation, Measurement]
contributions:
  commands:
    - id: mottle.panel
      title: Segment and paint classes
      python_name: mottle.napari.panel:Panel
    - id: mottle.reader
      title: Open a slide
      python_name: mottle.napari.reader:get_reader
    - id: mottle.label_reader
      title: Open Mottle's labels
      python_name: mottle.napari.reader:get_label_reader
  widgets:
    - command: mottle.panel
      display_name: Segment and paint
  readers:
    # Only what napari cannot open in full, or it would ask which reader to use for every picture.
    - command: mottle.reader
      filename_patterns: ["*.svs", "*.ndpi", "*.scn", "*.bif", "*.mrxs", "*.vms", "*.vmu", "*.svslide"]
      accepts_directories: false
    - command: mottle.label_reader
      filename_patterns: ["*.classes.tif", "*.objects.tif", "*.regions.tif"]
      accepts_directories: false
