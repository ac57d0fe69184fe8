// Drivers stay loaded in a sanitized program, as the check for leaks cannot pass over a library that is gone.

extern "C" __attribute__((visibility("default"))) int dlclose(void* /*library*/) noexcept { return 0; }
