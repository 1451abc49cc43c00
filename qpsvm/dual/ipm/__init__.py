"""An interior-point method for kernels of low rank. Begin reading at `central_path`."""
