"""The built-in grammars, named as in VoiceXML: their sentences, their values, and how those are said back."""
