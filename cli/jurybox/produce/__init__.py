"""All that writes records: calls to models and judges, the sandbox, grading and labelling."""
