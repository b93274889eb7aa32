subdir('geometry')
