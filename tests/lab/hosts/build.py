"""Builds the host tier's file systems and images ahead of their first use."""

from lab.hosts import apptainer, images, pytorch, trees

if __name__ == "__main__":
    built = trees.ensure()
    images.ensure(built)
    pytorch.ensure()
    apptainer.ensure(built)
