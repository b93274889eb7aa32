subdir('simhealth')
