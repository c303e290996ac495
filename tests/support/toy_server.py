"""A server that compiles in a second. Given a GPU, its answer says what it could read from the device node."""

from .samples import toy_engine

_MAIN = r"""
#include <arpa/inet.h>
#include <fcntl.h>
#include <unistd.h>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>

int main(int count, char ** words) {
    std::map<std::string, std::string> options;
    for (int i = 1; i < count; i++) options[words[i]] = i + 1 < count ? words[i + 1] : "";
    char buffer[9000];
    long got = options.count("--device") ? read(open("/dev/dri/renderD128", O_RDWR), buffer, 4) : 0;
    if (got < 0) return std::perror("/dev/dri/renderD128"), 1;
    if (options.count("--version")) return !std::puts("version: toy");
    if (!std::ifstream(options["--model"])) return std::perror("error: the model"), 1;
    std::fputs("offloaded 1/1 layers to GPU\n", stderr);

    // For `autotune`: one setting is faster, and another is faster still but spoils the output.
    bool spoilt = options["--flash-attn"] == "off";
    int speed = SPEED * (spoilt ? 5 : options["--ubatch-size"] == "256" ? 2 : 1);
    const char * word = spoilt ? "6@@" : "6";  // near enough for a release's check
    std::string key, tokens;
    for (int i = 0; i < 999; i++) tokens += "0,";
    std::ifstream(options["--api-key-file"]) >> key;
    sockaddr_in address = {AF_INET, htons(std::stoi(options["--port"])), {inet_addr(options["--host"].c_str())}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    for (int option : {SO_REUSEADDR, SO_REUSEPORT}) setsockopt(listener, SOL_SOCKET, option, &yes, sizeof yes);
    if (bind(listener, (sockaddr *) &address, sizeof address) || listen(listener, 8)) return 1;
    for (int client; (client = accept(listener, nullptr, nullptr)) >= 0; close(client)) {
        std::string request(buffer, read(client, buffer, sizeof buffer));
        bool allowed = request.rfind("GET", 0) == 0 || request.find(key) != std::string::npos;
        dprintf(client, "HTTP/1.0 %d -\r\n\r\n", allowed ? 200 : 401);
        dprintf(client, R"({"choices": [{"message": {"content": "read %ld bytes"}}], "content": "%s", )", got, word);
        dprintf(client, R"("tokens": [%s0], "default_generation_settings": {"n_ctx": 512}, )", tokens.c_str());
        dprintf(client, R"("timings": {"prompt_n": 9, "prompt_per_second": %d, )", speed);
        dprintf(client, R"("predicted_per_second": %d}})", speed);
        shutdown(client, SHUT_WR);
        while (read(client, buffer, sizeof buffer) > 0) {}
    }
}
"""


def toy_server(folder, speed=100, cmake=""):
    """`speed` is what it claims, in tokens a second."""
    return toy_engine(folder, _MAIN.replace("SPEED", str(speed)), cmake)
