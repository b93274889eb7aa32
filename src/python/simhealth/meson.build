python = import('python').find_installation(pure: false)

python_sources = ['__init__.py', '_client.py', '_options.py', 'py.typed']
python.install_sources(python_sources, subdir: 'simhealth')
# With these copies, PYTHONPATH=BUILD/src/python imports the package without installing it.
foreach source : python_sources
  import('fs').copyfile(source)
endforeach
