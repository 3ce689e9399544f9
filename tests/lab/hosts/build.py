"""Builds the host tier's file systems and images ahead of their first use."""

from lab.hosts import apptainer, images, torch_image, trees

if __name__ == "__main__":
    built = trees.ensure()
    images.ensure(built)
    torch_image.ensure(built)
    apptainer.ensure(built)
