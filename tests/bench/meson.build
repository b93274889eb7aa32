subdir('step')
