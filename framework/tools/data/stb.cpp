// The code of stb's image decoder and resizer.

#include <cstdlib>
#include <cstring>

// A damaged JPEG can use tables and blocks that it never gave.
#define STBI_MALLOC(bytes) std::calloc(bytes, 1)
#define STBI_REALLOC std::realloc
#define STBI_FREE std::free

// For a PNG's empty first chunk of data, it copies no bytes to a null pointer, which memcpy does not allow.
#define memcpy(to, from, bytes) ((bytes) != 0 ? std::memcpy(to, from, bytes) : nullptr)

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb/stb_image.h>
#undef memcpy

#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>
