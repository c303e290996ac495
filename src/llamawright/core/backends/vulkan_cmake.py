"""CMake code for Vulkan builds, which calls functions of `plan.cmake_hook`."""

# The engine writes each compiled shader as a list of numbers, for which g++ needs 3 GB. The same bytes as a string
# take a fifth of that, and a quarter of the time. A string adds a zero that the engine's lengths leave out.
SHADERS_AS_STRINGS = r"""
file(CONFIGURE OUTPUT shaders.sh @ONLY CONTENT [=[
"$@" || exit
while [ $# -gt 1 ] && [ "$1" != --target-cpp ]; do shift; done
[ $# -lt 2 ] || exec sed -i -E -e '/^const unsigned char \w+\[[0-9]+\] = \{$/s/\[.*\]/[]/' \
  -e '/^0x[0-9a-fx,]*(\};)?$/{ s/,0x/\\x/g; s/^0/"\\/; s/,?\};$/"};/; s/,$/"/; }' "$2"
]=])
if(TARGET ggml-vulkan)
  get_target_property(folder ggml-vulkan SOURCE_DIR)
  set_property(DIRECTORY "${folder}" PROPERTY RULE_LAUNCH_CUSTOM "sh \"${CMAKE_BINARY_DIR}/shaders.sh\"")
endif()
"""

# The engine names VK_EXT_layer_settings, which Debian 12's headers predate, and its backports have no newer ones.
# These types have the layout that the Vulkan registry gives them.
LAYER_SETTINGS = """
file(CONFIGURE OUTPUT layer-settings.h @ONLY CONTENT [=[
#include <vector>
#include <vulkan/vulkan_core.h>
#ifndef VK_EXT_layer_settings
namespace vk {
enum class LayerSettingTypeEXT : int32_t { eBool32 };
struct LayerSettingEXT { const char *layer, *name; LayerSettingTypeEXT type; uint32_t count; const void *values; };
struct LayerSettingsCreateInfoEXT {
  LayerSettingsCreateInfoEXT(const std::vector<LayerSettingEXT> &all) : count(all.size()), settings(all.data()) {}
  int32_t type = 1000496000; const void *next = nullptr; uint32_t count; const LayerSettingEXT *settings;
};
}
#endif
]=])
if(TARGET ggml-vulkan)
  llamawright_files(ggml-vulkan "^ggml-vulkan[.]cpp" COMPILE_OPTIONS "-include${CMAKE_BINARY_DIR}/layer-settings.h")
endif()
"""
