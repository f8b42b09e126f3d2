// ccache:disable, since it does not see what is embedded.

#include "providers/local/preload.h"

#include <initializer_list>

namespace muster::local {

std::string attributes_library() {
  const std::initializer_list<unsigned char> bytes{
#embed "libdisk_attributes.so"  // NOLINT(clang-diagnostic-c23-extensions): GCC 16 has it
  };
  return {bytes.begin(), bytes.end()};
}

}  // namespace muster::local
