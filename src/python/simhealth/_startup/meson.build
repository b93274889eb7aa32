python.install_sources('sitecustomize.py', subdir: 'simhealth/_startup')
import('fs').copyfile('sitecustomize.py')
