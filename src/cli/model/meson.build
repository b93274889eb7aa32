model_command_sources = files(
  'check.c', 'explain.c', 'explain_json.c', 'explain_names.c', 'explain_ruler.c', 'explain_text.c',
  'main.c', 'model_report.c', 'model_run.c', 'replay.c', 'run.c',
)
