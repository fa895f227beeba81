// One unit of a large program: much inlined code of the standard library.
#include <algorithm>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <vector>

extern "C" unsigned long unit(unsigned rounds)
{
	std::map<std::string, std::vector<unsigned>> groups;
	std::unordered_map<unsigned, std::string> names;
	unsigned long total = 0;

	for (unsigned i = 0; i < rounds; i++) {
		std::ostringstream text;
		std::smatch parts;

		text << "key" << i * 2654435761U % 97 << "=" << i;
		names[i] = text.str();
		if (std::regex_match(names[i], parts, std::regex("([a-z]+[0-9]*)=([0-9]+)")))
			groups[parts[1]].push_back(std::stoul(parts[2]) * 40503 % 1000);
	}
	for (auto &group : groups) {
		std::stable_sort(group.second.begin(), group.second.end());
		total += group.second.front();
	}
	return total;
}
