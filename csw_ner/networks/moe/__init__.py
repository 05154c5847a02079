"""The gazetteer mixture-of-experts network of Fetahu, Fang, Rokhlenko and Malmasi (2021)."""
