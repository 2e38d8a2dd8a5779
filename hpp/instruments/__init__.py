"""Measurements that move no gate: evals, context, citations, retrieval, decisions, monitors."""
