"""The Python adapter. It runs inside Fission's images, beside the user's code. The provider never imports it."""
