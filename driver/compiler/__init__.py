"""One source in, one result out, in this process: options, targets, the pipeline and reports."""
