"""CMake code for Vulkan builds, which calls functions of `plan.cmake_hook`."""

# The engine writes each compiled shader as a list of numbers, for which g++ needs 3 GB. The same bytes as a string
# take a fifth of that, and a quarter of the time. A string adds a zero that the engine's lengths leave out.
# ccache does not know glslc, so the last set of shaders is kept beside its cache. Any file may include any other, and
# the generator holds the list of variants, so a change to one of them makes all anew.
SHADER_WRAPPER = r"""
file(CONFIGURE OUTPUT shaders.sh @ONLY CONTENT [=[
set -e
flag= glslc= shader= cpp=
for word; do
  case $flag in --glslc) glslc=$word ;; --source) shader=$word ;; --target-cpp) cpp=$word ;; esac
  flag=$word
done
generate() {
  "$@"
  [ -z "$cpp" ] || sed -i -E -e '/^const unsigned char \w+\[[0-9]+\] = \{$/s/\[.*\]/[]/' \
    -e '/^0x[0-9a-fx,]*(\};)?$/{ s/,0x/\\x/g; s/^0/"\\/; s/,?\};$/"};/; s/,$/"/; }' "$cpp"
}
[ -n "$shader" ] && [ -n "$cpp" ] || { generate "$@"; exit; }
files=$(find -L "$0" "$1" "$glslc" "${shader%/*}" -type f -exec sha256sum {} + | sort)
key=$({ printf %s "$files"; "$glslc" --version; } | sha256sum)
key=${key%% *} store=$HOME/shaders-1 name=${cpp##*/}
kept=$store/$key/$name.tgz
[ -z "$CCACHE_RECACHE" ] && tar -xmzf "$kept" -C "${cpp%/*}" 2>/dev/null && exit
generate "$@"
mkdir -p "$store/$key"
find "$store" -mindepth 1 -maxdepth 1 ! -name "$key" -exec rm -rf {} + 2>/dev/null || true
tar -c -I "gzip -1" --ignore-failed-read --warning=none -f "$kept.part" -C "${cpp%/*}" "$name" "$name.d"
mv "$kept.part" "$kept"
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
