collect_sources += files()
