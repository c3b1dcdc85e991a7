<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ id }}</id>
<title>{{ title }}: results and regressions</title>
<author><name>{{ title }}</name></author>
<updated>{{ updated.isoformat() }}</updated>
<link href="{{ home }}"/>
<link rel="self" href="{{ address }}"/>
{% for entry in entries %}
<entry>
<id>{{ entry["id"] }}</id>
<title type="text">{{ entry["title"] }}</title>
<updated>{{ entry["updated"].isoformat() }}</updated>
<link href="{{ entry["link"] }}"/>
{% for term in entry["terms"] %}<category term="{{ term }}"/>{% endfor %}
<summary type="text">{{ entry["summary"] }}</summary>
</entry>
{% endfor %}
</feed>
